date: '2027-01-04'
seconds: 73
parameters: profile = full
