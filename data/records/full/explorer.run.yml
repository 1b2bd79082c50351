date: '2027-01-04'
seconds: 19
parameters: profile = full
