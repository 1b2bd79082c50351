date: '2027-01-04'
seconds: 58
parameters: profile = full
